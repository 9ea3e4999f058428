h5jet_module(record h5jet_base)
# Conversions run with floating-point traps masked, and knowing so lets the compiler vectorise their range checks.
target_compile_options(h5jet_record PRIVATE -fno-trapping-math)
