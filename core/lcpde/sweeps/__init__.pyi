from .search import LambdaPath as LambdaPath
from .search import StepGrid as StepGrid
from .search import SweepPoint as SweepPoint
