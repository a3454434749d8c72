# Tests leave the user's own kernel cache alone. Processes that they start inherit this one.
withr::local_envvar(R_USER_CACHE_DIR = tempfile("cache"), .local_envir = teardown_env())
.onLoad(NULL, "gpubase")

# With GPUBASE_TEST_PRECISION=mixed, every fit that leaves the precision open is in mixed precision.
if (Sys.getenv("GPUBASE_TEST_PRECISION") == "mixed") {
  local({
    demands <- fit_demands
    utils::assignInNamespace("fit_demands", ns = "gpubase", function(settings, ...) {
      if (settings$precision == "auto") settings$precision <- "mixed"
      demands(settings, ...)
    })
  })
}
