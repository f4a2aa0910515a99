"""daskprep beside its peers, through each interface, and at scale. See README.md."""
