h5jet_module(connector h5jet_cache h5jet_layout hdf5_headers ${CMAKE_DL_LIBS})
