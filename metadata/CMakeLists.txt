h5jet_module(metadata h5jet_codec)
