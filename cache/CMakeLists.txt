h5jet_module(cache h5jet_codec TBB::tbb)
