h5jet_module(engine h5jet_cache h5jet_layout h5jet_metadata h5jet_codec TBB::tbb)
