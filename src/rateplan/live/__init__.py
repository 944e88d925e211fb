"""`rateplan review`: the review page, served on this machine, with factors that can be changed."""
