# Whole programs, as users write them without a thought of gpubase.
files <- dir(test_path("programs"), full.names = TRUE)
programs <- do.call(c, lapply(files, function(file) source(file, environment())$value))

run_program <- function(program, wrap) {
  set.seed(1)
  inputs <- lapply(formals(program), eval)
  all_to_host(do.call(program, lapply(inputs, wrap)))
}

for (name in names(programs)) {
  test_on_devices(paste("the program", name, "gives plain R's result"), {
    if (device != "cpu") skip_on_cran()
    expect_no_warning(result <- run_program(programs[[name]], gpu_array))
    expect_equal(result, run_program(programs[[name]], identity))
  })
}
