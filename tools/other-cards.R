# Has the compilers for Intel's and AMD's cards compile each kernel that the tests used.
# usage: Rscript tools/other-cards.R FOLDER ...    as for tools/nvrtc.R
sources <- unique(unlist(lapply(dir(commandArgs(TRUE), full.names = TRUE), readRDS)))
prelude <- readLines(system.file("kernels", "prelude", "opencl.cl", package = "gpubase"))
has_doubles <- startsWith(sources, "#define HAS_DOUBLES 1")
stopifnot(any(has_doubles), !all(has_doubles))

# Iris Xe has no doubles, so those kernels go to the compiler for the UHD 620.
intel <- function(file, has_doubles) {
  card <- if (has_doubles) "kbl" else "tgllp"
  c("ocloc", "-q", "-file", file, "-out_dir", dirname(file), "-device", card)
}

# The Radeon 660M.
amd <- function(file, has_doubles) {
  c(
    "clang", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1035", "-cl-std=CL1.2", "-O2", "-w", "-c",
    "-nogpulib", file, "-o", file.path(dirname(file), "kernel.o")
  )
}

# NULL, or else what the compiler said.
complaint <- function(source, has_doubles, command) {
  file <- file.path(withr::local_tempdir(), "kernel.cl")
  # The source's first line says whether there are doubles, and the prelude needs that.
  writeLines(c(sub("\n.*", "", source), prelude, source), file)
  words <- command(file, has_doubles)
  said <- suppressWarnings(system2(words[[1]], shQuote(words[-1]), TRUE, TRUE))
  if (!is.null(attr(said, "status"))) paste(said, collapse = "\n")
}

for (vendor in c("intel", "amd")) {
  stopifnot(!is.null(complaint("#define HAS_DOUBLES 0\nnonsense", FALSE, get(vendor))))
  failures <- unlist(parallel::mcmapply(
    complaint, sources, has_doubles, list(get(vendor)),
    SIMPLIFY = FALSE, USE.NAMES = FALSE, mc.cores = parallel::detectCores()
  ))
  if (length(failures) > 0) stop(length(failures), " kernels fail. The first: ", failures[[1]])
  cat("The compiler for", vendor, "took", length(sources), "kernels.\n")
}
