"""`twinbayes derive`: the posterior of a file's model, and its Gibbs conditionals."""

from pathlib import Path
from typing import Any

from .checks.derive.conditionals import full_conditionals
from .checks.derive.posterior import NoClosedForm, exact_posterior
from .reports.files import require_replaceable
from .users_code import defined_in


def derive_file(file: Path, page: Path | None) -> None:
    if page:
        require_replaceable(page)
    with defined_in(file) as names:
        if "model" not in names:
            raise ValueError(f"{file} must define `model`, a pm.Model, at its top level")
        model, sections = names["model"], dict[str, Any]()
        try:
            sections["The posterior"] = exact_posterior(model)
        except NoClosedForm as reason:
            sections["The posterior"] = f"The {reason}."
        if len(model.free_RVs) > 1 or isinstance(sections["The posterior"], str):
            sections["The full conditionals"] = full_conditionals(model)
    print("\n\n".join(f"{title}\n{'-' * len(title)}\n{part}" for title, part in sections.items()))
    if page:
        from .reports.derivation import write

        print(f"Report: {write(sections, page, title=file.name)}")
