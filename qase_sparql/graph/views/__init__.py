"""Views turn restrictions, categories and qualified links into plain links, which is all that a model knows."""

from qase_sparql.graph.views.viewing import link_views, viewed

__all__ = ["link_views", "viewed"]
