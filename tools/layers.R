# Fails on an include or a call that points the wrong way, and on a name that is defined twice.
# docs/architecture.md has the layers.
# usage: Rscript tools/layers.R    in the project's root

# Each layer may include those after it.
layers <- c(
  "r", "backend", "models", "recording", "inference", "linalg", "exec", "array", "runtime"
)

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

wrong_includes <- function(file) {
  headers <- Filter(function(header) !is_allowed(file, header), includes_of(file))
  sprintf("src/%s must not include %s", file, headers)
}

# An R file's layer is the first word of its name, or else the one that is given here.
further_words <- c(
  gpubase = "r", benchmark = "r", masks = "r", versions = "r", own = "r", family = "r",
  multilevel = "models", absorbed = "models", lasso = "models", posterior = "models", user = "array"
)

rank_of <- function(files) {
  words <- sub("[-.].*", "", basename(files))
  match(ifelse(words %in% names(further_words), further_words[words], words), layers)
}

# `code` has each file's expressions. This gives the file of each name that is defined.
homes_of <- function(code) {
  is_definition <- function(call) is.call(call) && call[[1]] == "<-" && is.name(call[[2]])
  defined <- lapply(code, function(calls) {
    vapply(Filter(is_definition, calls), function(call) as.character(call[[2]]), "")
  })
  setNames(rep(names(code), lengths(defined)), unlist(defined))
}

# R would silently keep the last.
repeated_names <- function(code) {
  homes <- homes_of(code)
  again <- homes[duplicated(names(homes))]
  sprintf("%s defines %s again, after %s", again, names(again), homes[names(again)])
}

# A mask stands for R's own function, so any layer may call it.
wrong_calls <- function(code) {
  homes <- homes_of(code)
  homes <- homes[!vapply(names(homes), exists, NA, asNamespace("stats")) | homes != "R/masks.R"]
  unlist(Map(names(code), code, USE.NAMES = FALSE, f = function(file, calls) {
    whole <- as.function(list(as.call(c(quote(`{`), calls))))
    used <- homes[intersect(suppressWarnings(codetools::findGlobals(whole)), names(homes))]
    above <- used[!(rank_of(used) >= rank_of(file)) %in% TRUE]
    sprintf("%s must not use %s of %s", file, names(above), above)
  }))
}

stopifnot(
  length(repeated_names(list("a.R" = alist(f <- 1), "b.R" = alist(f <- 2, g <- 3)))) == 1,
  length(wrong_calls(list("array-a.R" = alist(f <- g()), "models-b.R" = alist(g <- 1)))) == 1,
  length(wrong_calls(list("posterior-a.R" = alist(f <- g()), "array-b.R" = alist(g <- 1)))) == 0,
  length(wrong_calls(list("elsewhere.R" = alist(f <- g()), "runtime-b.R" = alist(g <- 1)))) == 1
)

cpp_files <- setdiff(dir("src", "[.](cpp|h)$", recursive = TRUE), "RcppExports.cpp")
r_files <- setdiff(Sys.glob("R/*.R"), "R/RcppExports.R")
code <- sapply(r_files, function(file) as.list(parse(file)), simplify = FALSE)
wrong <- c(unlist(lapply(cpp_files, wrong_includes)), wrong_calls(code), repeated_names(code))
writeLines(c(wrong, paste("Checked the layers of", length(c(cpp_files, r_files)), "files.")))
quit(status = as.integer(length(wrong) > 0))
