"""From the indicated plan to the filed one. Each pass gives a new plan, and leaves a line in its audit trail."""
