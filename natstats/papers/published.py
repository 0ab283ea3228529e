from natstats.papers.lpm2003 import published, summary_plots  # noqa  # SHIM
from natstats.papers.zw2009 import published_likelihoods  # noqa  # SHIM
