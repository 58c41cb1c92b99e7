"""The values that pass between Python and the compiled code."""

from typing import NamedTuple

from modeling.core.arrays import Floats, Integers

# Places in a parameter vector, named as the parameters of two reliabilities are. J_LOW and J_HIGH are the least and the
# most reliable kinds of item, and from MIDDLE on come any kinds between them.
PLACES = (
    *("j_high", "j_low", "j_line", "tau", "j_assumed", "j_assumed_line", "gamma"),
    *("sigma_d", "criterion", "lapse", "alpha", "guess"),
)
J_HIGH, J_LOW, J_LINE, TAU, J_ASSUMED, J_ASSUMED_LINE, GAMMA = range(7)
SIGMA_D, CRITERION, LAPSE, ALPHA, GUESS, MIDDLE = range(7, len(PLACES) + 1)
# Columns of a table of kinds, with precisions in each display. Its rows run from the least reliable.
TRUE_1, TRUE_2, ASSUMED_1, ASSUMED_2 = range(4)
# Columns of a table of groups. Trials in one group differ only in the size of their change, and groups in one block
# share their parameters, set size and number of items compared. From COUNTS on, there is that number for each kind.
BLOCK, SET_SIZE, N_HIGH, TARGET_KIND, COUNTS = range(5)
# Kinds of inference. DISTANCE is S under the max rule, whose evidence is the measured change itself.
VARIABLE, FIXED, POWER, LIMITED, SAME, DISTANCE = range(6)
# Columns of a mixture's links, and what becomes of the target: it is compared, it is not, or nothing is.
SHOWN, HELD, FATE = range(3)
SEEN, UNSEEN, GUESSED = range(3)


# Numbers that are worked on at once. A long chain of steps runs faster on more of them than the processor takes.
WIDTH, WIDE = 8, 32


class Components(NamedTuple):
    variable_encoding: bool
    inference: int
    max_rule: bool
    line: bool


class Resolution(NamedTuple):
    """How finely each integral is taken."""

    steps: int  # grid steps between two neighbouring singularities of the evidence
    harmonics: int  # most terms in a cosine series
    precisions: int  # nodes of a gamma average over one display
    pairs: int  # nodes of a gamma average over both displays: 55, 144, 377, 987, 2584 or 6765
    reach: float  # tails are cut at this many standard deviations
    bins: int  # bins of change size for each group and response
    groups: int = 0  # about the most groups that over two kinds of item may make; 0 for no limit


class Mixture(NamedTuple):
    """What may be held in memory of each group that is shown. With no links, all of it is."""

    held: Integers  # a table of groups, sorted by block
    links: Integers
    chances: Floats  # of each link


class Pool(NamedTuple):
    """Trials, pooled into terms where they are alike."""

    groups: Integers  # sorted by block
    mixture: Mixture
    first: Integers  # each group's first term, then the number of terms
    response: Floats  # of each term, as the trials have it
    # These three end in zeros, for lanes to run over.
    cosines: Floats  # of each term's change
    response_signs: Floats  # 1 for "change", -1 for "no change"
    trials: Floats  # how many each term stands for


COARSE = Resolution(steps=12, harmonics=32, precisions=10, pairs=55, reach=3.7, bins=6, groups=48)
MEDIUM = Resolution(steps=24, harmonics=64, precisions=20, pairs=377, reach=4.5, bins=16)
FINE = Resolution(steps=90, harmonics=128, precisions=48, pairs=987, reach=5.2, bins=128)
# For checking the others.
FINEST = Resolution(steps=300, harmonics=256, precisions=160, pairs=6765, reach=6.0, bins=1024)
