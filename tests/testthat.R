library(testthat)
library(gpubase)

# By itself, test_check() overlooks an error that a warning follows.
test_check("gpubase", filter = Sys.getenv("GPUBASE_TEST_FILTER"), reporter = c("check", "fail"))
