h5jet_module(record h5jet_base)
