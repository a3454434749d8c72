# The first run of a script beside its second, each script in a new R. The machine starts with empty
# caches, runs the README's example, and goes on until it has compiled the common kernels.
# usage: Rscript first-run.R FOLDER [DEVICE ...]    in the project's root
folder <- commandArgs(TRUE)[[1]]
devices <- commandArgs(TRUE)[-1]
if (length(devices) == 0) devices <- c("cuda:0", "opencl:0")
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
sets <- c(tuned = "programs.R", held_out = "programs-held-out.R")

run_example <- function() {
  readme <- readLines("README.md")
  first <- match("```r", readme)
  example <- parse(text = readme[first + seq_len(match("```", readme[-seq_len(first)]) - 1)])
  seconds <- system.time(suppressWarnings(source(exprs = example, print.eval = TRUE)))[["elapsed"]]
  data.frame(seconds, compiling = gpubase:::cpp_seconds_waited_for_compilers())
}

finish_compiling <- function() {
  gpubase::gpu_sum(1)
  files <- function() dir(tools::R_user_dir("gpubase", "cache"), "verdict$", full.names = TRUE)
  is_done <- function(file) identical(suppressWarnings(readLines(file))[2], "done")
  system.time(while (!any(vapply(files(), is_done, NA))) Sys.sleep(0.1))[["elapsed"]]
}

# The driver has started before the clock does; start.R times that.
run_program <- function(programs, name) {
  suppressMessages(library(gpubase))
  program <- source(programs)$value[[name]]
  set.seed(1)
  inputs <- program$data(2e6)
  gpu_sum(1)
  timed <- function(run) {
    start <- Sys.time()
    result <- as.double(unlist(lapply(c(run(), list()), as.vector)))
    list(seconds = as.double(Sys.time() - start, units = "secs"), result = result)
  }
  on_device <- function() do.call(gpu_accelerate(program$run), lapply(inputs, gpu_array))
  profile <- gpu_profile(first <- timed(on_device))
  second <- timed(on_device)
  base <- timed(function() do.call(program$run, inputs))
  data.frame(
    program = name, first = first$seconds, second = second$seconds, base = base$seconds,
    compiling = sum(profile$duration[profile$kind == "compile"]),
    compiled = toString(unique(profile$name[profile$kind == "compile"])),
    is_right = isTRUE(all.equal(first$result, base$result, tolerance = 1e-6)) &&
      identical(first$result, second$result)
  )
}

measure <- function(device) {
  # NVIDIA's driver has a cache of its own.
  env <- c(GPUBASE_DEVICE = device, R_USER_CACHE_DIR = tempfile(), CUDA_CACHE_PATH = tempfile())
  # Those who use OpenCL have no CUDA.
  if (startsWith(device, "opencl")) env[["GPUBASE_CUDA_LIBRARY"]] <- "absent"
  in_new_r <- function(task, ...) callr::r(task, list(...), env = c(env, callr::rcmd_safe_env()))
  example <- data.frame(
    device, empty = in_new_r(run_example), rest_of_common_kernels = in_new_r(finish_compiling),
    warm = in_new_r(run_example)
  )
  print(example, row.names = FALSE)
  runs <- do.call(rbind, lapply(names(sets), function(set) {
    programs <- file.path(here, sets[[set]])
    do.call(rbind, lapply(names(source(programs, new.env())$value), function(name) {
      run <- data.frame(set, in_new_r(run_program, programs, name))
      writeLines(paste(format(run, digits = 3), collapse = " "))
      run
    }))
  }))
  list(example = example, programs = cbind(device, runs))
}

results <- lapply(devices, measure)
for (part in c("example", "programs")) {
  table <- do.call(rbind, lapply(results, `[[`, part))
  table[] <- lapply(table, function(x) if (is.double(x)) signif(x, 3) else x)
  write.csv(table, file.path(folder, paste0("first-run-", part, ".csv")), row.names = FALSE)
}
stopifnot(table$is_right)
