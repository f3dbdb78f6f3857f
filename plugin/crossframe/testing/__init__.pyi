from .comparison import Comparison as Comparison
from .comparison import Failure as Failure
from .comparison import compare as compare
from .limits import Limits as Limits
