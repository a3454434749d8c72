library(testthat)
library(gpubase)

test_check("gpubase")
