from .forward import count_invariants as count_invariants
from .inference import compute_invariants as compute_invariants
from .inference import evolve as evolve
from .inference import get_input_buffer as get_input_buffer
from .training import compute_squared_error as compute_squared_error
