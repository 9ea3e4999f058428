h5jet_module(layout h5jet_record)
