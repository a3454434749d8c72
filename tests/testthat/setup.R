# Tests leave the user's own kernel cache alone. Processes that they start inherit this one.
withr::local_envvar(R_USER_CACHE_DIR = tempfile("cache"), .local_envir = teardown_env())
.onLoad(NULL, "gpubase")
