"""Print each requirement of the package and of the extras named, pinned to the oldest version that it admits."""

import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = [line for extra in sys.argv[1:] for line in project["optional-dependencies"][extra]]
for requirement in map(Requirement, [*project["dependencies"], *extras]):
    bounds = [one.version for one in requirement.specifier if one.operator == ">="]
    if not bounds:
        sys.exit(f"{requirement} has no lower bound")
    print(f"{requirement.name}=={bounds[0]}")
