h5jet_module(base Threads::Threads)
