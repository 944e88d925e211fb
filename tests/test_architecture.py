import ast
import re
from pathlib import Path

import rateplan

SOURCE = Path(rateplan.__file__).parent


def imported_parts(path):
    """The parts of rateplan that a file imports when it runs."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    tree.body = [
        node for node in tree.body if not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING")
    ]
    modules = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    return {module.split(".")[1] for module in modules if module.startswith("rateplan.")}


def test_imports_run_one_way_as_the_architecture_says(pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "architecture.md").read_text(encoding="utf-8")
    cells = re.findall(r"(?m)^\| (`.*?) \|", page.partition("## Adding")[0])
    order = [part for cell in cells for part in re.findall(r"`(\w+)", cell)]
    for path in SOURCE.rglob("*.py"):
        part = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        if not part.startswith("__"):
            assert imported_parts(path) <= set(order[: order.index(part) + 1]), path
