"""Generate machine code only for the functions that are called from outside.

Numba turns every operation of a model, and every helper of those, into machine code of its own.
None of that runs: the caller takes in their LLVM code, and is compiled whole. So here a function
stays LLVM code, on disk too, until its address is asked for.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite.binding import parse_assembly
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target


@contextmanager
def code_on_demand() -> Iterator[None]:
    codegen = cpu_target.target_context.codegen()
    with global_compiler_lock:
        usual, codegen._library_class = codegen._library_class, _Library
        try:
            yield
        finally:
            codegen._library_class = usual


class _Library(JITCodeLibrary):
    _waiting = False

    def _finalize_final_module(self) -> None:
        if getattr(self, "_compiled_object", None):  # machine code from the cache
            super()._finalize_final_module()
            return
        self._finalize_dynamic_globals()
        self._finalized = self._waiting = True
        # Numba at once stores each function's Python objects in a variable, which must exist.
        names = (each.name for each in self._final_module.global_variables)
        new = [
            n for n in names if "NumbaEnv" in n and not self.codegen._engine.is_symbol_defined(n)
        ]
        variables = "".join(f'@"{name}" = common global ptr null\n' for name in new)
        self.codegen._add_module(parse_assembly(variables))

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        if self._waiting and any(each.name == name for each in self.get_defined_functions()):
            self._waiting = False
            super()._finalize_final_module()
        return super().get_pointer_to_function(name)

    def serialize_using_object_code(self) -> Any:
        if self._waiting:
            return self.serialize_using_bitcode()
        return super().serialize_using_object_code()
