"""One product of stumps, after Kégl and Busa-Fekete's "Boosting products of base classifiers"
(2009): a vector of votes, whose sign each test that holds turns over.

Each test in turn is fitted as a mirrored stump, against the labels as the other tests turn them.
"""

from hamboost._support.arrays import Indices, Ints
from hamboost._support.jit import inlined, subroutine
from hamboost.trainer.kernels import adaboost, grower, histograms, splitting
from hamboost.trainer.kernels.binning import Bins
from hamboost.trainer.kernels.grower import SLOT, SPLIT_LEAF, Growth
from hamboost.trainer.kernels.sampling import Sample
from hamboost.trainer.kernels.splitting import CONSTANT, CUT, EDGE, FEATURE, MISSING_RIGHT
from hamboost.trainer.kernels.team import Member, meet, share

EVERY_LEAF = -1  # what a product's test splits


@subroutine
def _turn_over(
    member: Member, search: splitting.SplitSpace, test: Ints, size: int, gradient: Ints
) -> bool:
    """Negate the rows for which the test holds. False means that the run is cancelled."""
    if test[FEATURE] == CONSTANT:
        return True
    codes, (first, end) = search.codes[test[FEATURE]], share(member, size)
    histograms.negate_rows(
        gradient.shape[1], gradient[first:end], codes[first:end], test[CUT], test[MISSING_RIGHT]
    )
    return meet(member)


@inlined
def _finish(tests: Ints, features: Indices, sums: Ints, votes: Ints) -> int:
    """Drop the constant tests, and give a leaf's votes for each number of tests that may hold."""
    n_tests = 0
    for test in tests:
        if test[FEATURE] != CONSTANT:
            kept, n_tests = tests[n_tests], n_tests + 1
            grower.copy_stump(test, kept)
            kept[SPLIT_LEAF], kept[FEATURE] = EVERY_LEAF, features[kept[FEATURE]]
    for leaf in range(n_tests + 1):
        for k in range(len(sums)):
            votes[leaf, k] = adaboost.vote(sums[k]) * (1 - leaf % 2 * 2)
    return n_tests


@subroutine
def grow_product(
    member: Member,
    bins: Bins,
    sample: Sample,
    size: int,
    features: Indices,
    search: splitting.SplitSpace,
    growth: Growth,
) -> tuple[int, int]:
    """Refit one test after another until the edge stops rising. Gives their number and the edge."""
    rank, gradient, width = member.rank, sample.gradient, sample.gradient.shape[1]
    tests, root = growth.nodes[rank, : growth.max_nodes], growth.leaves[rank, 0]
    edge = grower.plant_root(rank, sample, size, growth)
    everything, sums = growth.order[rank, 0, :size], growth.sums[rank, 0]
    root[SLOT] = splitting.NO_SLOT
    for test in tests:
        test[FEATURE] = CONSTANT
    step, is_rising = 0, True
    while is_rising:
        test, offers = tests[step % len(tests)], growth.offers[step % 2, : member.team_size]
        if not _turn_over(member, search, test, size, gradient):  # which undoes this test
            break
        histograms.sum_rows(width, gradient, everything, sums)
        leaf = grower.as_leaf(growth, rank, 0, offers[rank, 0])
        splitting.search_siblings(member, search, features, bins, gradient, True, (leaf, leaf), 1)
        if not meet(member):
            break
        grower.accept_best_offer(growth, rank, 0, offers, 0)
        step, is_rising = step + 1, root[EDGE] > edge
        if is_rising:
            edge = root[EDGE]
            grower.copy_stump(root, test)
        is_rising &= _turn_over(member, search, test, size, gradient) and len(tests) > 1
    histograms.sum_rows(width, gradient, everything, sums)
    return _finish(tests, features, sums, growth.votes[rank]), edge
