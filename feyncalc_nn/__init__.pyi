from .data.load import load_data as load_data
from .data.mixture import GaussianMixture as GaussianMixture
from .data.pool import Pool as Pool
from .data.synthetic import SyntheticTask as SyntheticTask
from .errors import InputError as InputError
from .errors import ReliabilityWarning as ReliabilityWarning
from .moments.kernel import kernel_moments as kernel_moments
from .moments.symbolic import moment_map as moment_map
from .networks.criticality import critical_gain as critical_gain
from .networks.layers import Activation as Activation
from .networks.layers import Dense as Dense
from .networks.layers import Residual as Residual
from .networks.network import Network as Network
from .results.curve import Curve as Curve
from .results.storage import load_curve as load_curve
from .simulation.regression import simulate as simulate
from .simulation.tap import TapRegressor as TapRegressor
from .theory.replica import ReplicaTheory as ReplicaTheory
from .theory.spectra import Spectrum as Spectrum
from .workflows.committee import committee_curve as committee_curve
from .workflows.curve import learning_curve as learning_curve
from .workflows.samples import samples_needed as samples_needed
from .workflows.scan import scan as scan
from .workflows.spectral import spectral_curve as spectral_curve

__version__: str
