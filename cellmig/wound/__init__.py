"""Wound widths, areas or closure over time: the front's speed, the lag and the time to half closure."""
