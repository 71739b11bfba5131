"""The matrices are small, and processes share the cores: the libraries' thread pools would only spin."""

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
