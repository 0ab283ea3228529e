from natstats.papers.lpm2003.manifold import paper_mesh as paper_mesh  # SHIM
