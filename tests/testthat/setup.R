# Tests leave the user's own kernel cache alone. Processes that they start inherit this one.
withr::local_envvar(
  R_USER_CACHE_DIR = tempfile("cache"), GPUBASE_PRECOMPILE = "off", .local_envir = teardown_env()
)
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

choose_tier(Sys.getenv("GPUBASE_TEST_TIER", "automatic"))

# With GPUBASE_TEST_EMULATION=true, CUDA's large products of doubles are emulated.
if (nzchar(Sys.getenv("GPUBASE_TEST_EMULATION"))) {
  cpp_pretend_rates(utils::modifyList(cpp_rates("cuda:0"), list(emulated_doubles = TRUE)))
}
