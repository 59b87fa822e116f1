from .inference import evolve as evolve
from .layout import REACTION_COUNT as REACTION_COUNT
from .layout import count_invariants as count_invariants
from .training import compute_loss as compute_loss
