"""Groups' means and differences for one quantity: what counts as a replicate, and whose scatter is pooled."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from scipy import special

from .linear import Additive, Estimate, Regression, Sample

ENOUGH_BLOCKS = 3  # from here on, a group's mean in a block is the replicate
_UNEVEN = 0.1  # the p-value below which an effect is taken to differ between two blocks
_WILD = 0.005  # the p-value below which the noisiest group is kept out of the pooled scatter


def replicates(sample: Sample, blocks: int, families: Mapping[str, str] | None = None) -> Sample:
    """The replicates of an effect that was seen in so many blocks.

    Units of one block share its cells and its dilutions, so they can overstate how well an effect repeats. Two blocks
    say almost nothing about that. There the units are the replicates, unless the two plainly disagree.
    """
    if blocks >= ENOUGH_BLOCKS or (blocks > 1 and _gain(Additive(sample, families).fit, sample.within_cells) < _UNEVEN):
        return sample.by_block
    return sample


class Effects:
    """Differences within blocks, with the scatter pooled over the groups that are about equally noisy."""

    def __init__(self, sample: Sample, controls: Mapping[str, str]) -> None:
        self.sample = sample
        heads = set(controls.values())
        self.families = {
            group: group if group in heads else controls.get(group, group) for group in sample.groups.tolist()
        }
        self._pools: dict[int, Additive] = {}

    def mean(self, group: str) -> Estimate:
        """A group's level in the average block. Its error is from its own scatter, that between blocks included."""
        own = self.sample.only([group])
        if len(own.blocks_of(group)) > 1:
            own = own.by_block.unweighted()  # a slow day is no less a day for being measured badly
        found = Additive(own.unblocked()).level(group)
        if self._balanced:
            return found
        family = [other for other, head in self.families.items() if head == self.families[group]]
        adjusted = Additive(self.sample.only(family).by_block.unweighted()).level(group).centre
        return found if np.isnan(adjusted) else found._replace(centre=adjusted)

    def difference(self, group: str, control: str) -> Estimate:
        """A group minus its control. It has no limits unless both are replicated."""
        pair = self.sample.only([group, control])
        shared = len(pair.blocks_of(group) & pair.blocks_of(control))
        if not shared:
            pair = pair.by_block.unblocked()
        if min(np.sum(pair.groups == group), np.sum(pair.groups == control)) < 2:
            return Estimate(Additive(pair).difference(group, control).centre)
        alone = Additive(replicates(pair, shared)).difference(group, control)
        if not shared or len(self.families) == 2 or self.families[group] != control:
            return alone
        pool = self.pool(shared)
        if group not in pool.names or control not in pool.names:
            return alone
        pooled = pool.difference(group, control)
        return pooled._replace(floor=max(pooled.floor, alone.error))

    def pool(self, blocks: int) -> Additive:
        """The fit of all but the wild groups, for effects that were seen in so many blocks."""
        blocks = min(blocks, ENOUGH_BLOCKS)
        if blocks not in self._pools:
            self._pools[blocks] = self._without_wild_groups(replicates(self.sample, blocks, self.families))
        return self._pools[blocks]

    @cached_property
    def _balanced(self) -> bool:
        return len({frozenset(self.sample.blocks_of(group)) for group in self.families}) == 1

    def _without_wild_groups(self, sample: Sample) -> Additive:
        """A dose that all but stops the cells can scatter tenfold. Pooled, it would hide every other effect."""
        model = Additive(sample, self.families)
        while len(model.names) > 2:
            sample = model.fit.sample
            noisiest = max(model.names, key=lambda group: np.mean(model.fit.residuals[sample.groups == group] ** 2))
            rest = Additive(sample.only(set(model.names) - {noisiest}), self.families)
            if not _gain(model.fit, rest.fit) * len(model.names) < _WILD:
                break
            model = rest
        return model


def _gain(narrow: Regression, wide: Regression) -> float:
    """The p-value of the F test that a fit with fewer constraints leaves less scatter. NaN if there is no test."""
    spent = narrow.freedom - wide.freedom
    if spent < 1 or wide.freedom < 2 or not wide.scatter > 0:
        return np.nan
    excess = narrow.scatter * narrow.freedom - wide.scatter * wide.freedom
    return float(special.fdtrc(spent, wide.freedom, max(excess, 0) / spent / wide.scatter))
