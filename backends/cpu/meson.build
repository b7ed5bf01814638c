cpu_lib = []
