# Runs a suite of generated/ in a fresh R. `...` are the settings of generated/run.R.
expect_generated <- function(suite, device, ...) {
  settings <- c(device = device, ...)
  run <- callr::rscript(
    testthat::test_path("generated", "run.R"), c(suite, paste0(names(settings), "=", settings)),
    show = FALSE, fail_on_status = FALSE, stderr = "2>&1"
  )
  testthat::expect(run$status == 0, run$stdout)
}
