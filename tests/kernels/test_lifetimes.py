"""A pointer into an array that Numba has deallocated corrupts the heap nondeterministically."""

import ast
from pathlib import Path

import lcpde.kernels

ALLOCATORS = {"np.zeros", "np.empty", "np.ones", "np.full", "allocate_blur_scratch"}


def find_allocated_names(function):
    """Yield the names to which the AST node `function` assigns a new float32 array."""
    for statement in ast.walk(function):
        if isinstance(statement, ast.Assign):
            operands = statement.targets[0], statement.value
            is_unpacking = all(isinstance(operand, ast.Tuple) for operand in operands)
            elements = (operand.elts if is_unpacking else [operand] for operand in operands)
            for name, value in zip(*elements, strict=True):
                allocates = isinstance(value, ast.Call) and ast.unparse(value.func) in ALLOCATORS
                # `get_pointer` accepts only float32 arrays.
                if allocates and any(word in ast.unparse(value) for word in ("float32", "scratch")):
                    yield ast.unparse(name)


def test_kernel_allocations_are_kept_alive_or_returned():
    allocations = {}
    for path in Path(lcpde.kernels.__file__).parent.rglob("*.py"):
        for function in ast.parse(path.read_text("utf-8")).body:
            decorators = {ast.unparse(node) for node in getattr(function, "decorator_list", ())}
            is_compiled = decorators & {"kernel", "inline_jit"}
            for name in find_allocated_names(function) if is_compiled else ():
                last_line = ast.unparse(function.body[-1])
                is_alive = last_line.startswith(("keep_alive(", "return ")) and name in last_line
                allocations[path.name, function.name, name] = is_alive
    assert ("multilevel.py", "restrict_rows", "column_sums") in allocations
    assert ("prepare.py", "_compute_edge_directions", "tensor") in allocations
    assert ("primal_dual.py", "run_steps", "scratch") in allocations
    assert [location for location, is_alive in allocations.items() if not is_alive] == []
