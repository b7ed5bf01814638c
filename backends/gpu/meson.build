gpu_lib = []
