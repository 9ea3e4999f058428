h5jet_module(codec h5jet_base)
