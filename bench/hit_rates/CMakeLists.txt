add_executable(hit_rates main.cc simulation.cc traces.cc)
target_link_libraries(hit_rates PRIVATE h5jet_cache)

# It times nothing, so it is also a test.
if(H5JET_TESTS)
  add_test(NAME hit_rates COMMAND hit_rates)
  add_test(NAME hit_rates_small_cache COMMAND hit_rates 50)
endif()
