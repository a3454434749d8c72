# Fails on an include that points the wrong way; docs/architecture.md has the layers.
# usage: Rscript tools/layers.R    in the project's root

# Each layer may include those after it.
layers <- c("r", "backend", "models", "inference", "linalg", "exec", "array", "runtime")

for_samplers <- c("linalg/host_dense.h", "exec/pieces.h")

layer_of <- function(path) {
  ifelse(grepl("/", path), sub("/.*", "", path), "r")
}

# Both paths count from src/.
is_allowed <- function(file, header) {
  from <- layer_of(file)
  to <- layer_of(header)
  if (grepl("^(Rcpp|R_ext/|R(internals)?[.]h)", header)) {
    return(from == "r")
  }
  # The samplers see a log density and small matrices, and no device.
  if (from == "inference" && to != from) {
    return(header %in% for_samplers || to == "runtime" && header != "runtime/device.h")
  }
  isTRUE(match(to, layers) >= match(from, layers))
}

stopifnot(
  is_allowed("models/a.h", "array/b.h"), !is_allowed("array/b.h", "models/a.h"),
  !is_allowed("inference/a.h", "array/b.h"), !is_allowed("exec/a.h", "backend/cpu/b.h"),
  !is_allowed("runtime/a.h", "Rcpp.h"), !is_allowed("elsewhere/a.h", "runtime/b.h")
)

includes_of <- function(file) {
  lines <- grep('^#include (<R|")', readLines(file.path("src", file)), value = TRUE)
  headers <- sub('^#include [<"]([^>"]*).*', "\\1", lines)
  headers[headers != "build_config.h" & !startsWith(headers, "../inst/kernels/")]
}

files <- setdiff(dir("src", "[.](cpp|h)$", recursive = TRUE), "RcppExports.cpp")
wrong <- unlist(lapply(files, function(file) {
  headers <- Filter(function(header) !is_allowed(file, header), includes_of(file))
  sprintf("src/%s must not include %s", file, headers)
}))
writeLines(c(wrong, paste("Checked the includes of", length(files), "files.")))
quit(status = as.integer(length(wrong) > 0))
