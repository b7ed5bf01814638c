reference_lib = []
