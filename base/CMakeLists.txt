h5jet_module(base Threads::Threads ${CMAKE_DL_LIBS})
