# Calls a function on device arrays and on plain values, and compares the two outcomes.

source("arrays-values.R")
source("arrays-arguments.R")
source("arrays-calls.R")
source("arrays-outcomes.R")
source("arrays-left-open.R")

mask_names <- gpubase:::mask_names
version_names <- names(gpubase:::device_versions)

method_names <- local({
  home <- asNamespace("gpubase")
  registered <- getNamespaceInfo(home, "S3methods")
  s3 <- paste(unlist(registered[, 1]), unlist(registered[, 2]), sep = ".")
  takes_array <- function(name) {
    any(grepl("gpu_array", names(methods::findMethods(name, home)), fixed = TRUE))
  }
  generics <- c(
    sub("[.]gpu_array$", "", s3[endsWith(s3, ".gpu_array")]),
    Filter(takes_array, methods::getGenerics(home)@.Data)
  )
  members <- function(group) methods::getGroupMembers(group, recursive = TRUE)
  groups <- list(
    Ops = c(members("Ops"), "!"), Math = c(members("Math"), members("Math2")),
    Summary = members("Summary"), Complex = members("Complex"), matrixOps = "%*%", coerce = "as"
  )
  unlist(lapply(generics, function(name) if (name %in% names(groups)) groups[[name]] else name))
})

# Each function has one turn, and then one more for each of its arguments, or ten if it takes a
# function. The order is mixed, so that a short run meets functions of every kind.
turns <- local({
  names <- unique(c(method_names, mask_names, version_names, names(recipes)))
  names <- sort(names, method = "radix")
  takes_function <- vapply(recipes[names], function(recipe) "FUN" %in% names(recipe), NA)
  set.seed(1)
  c(sample(names), sample(rep(names, lengths(recipes[names]) * (1 + 9 * takes_function))))
})

quick_cases <- 4 * length(turns)

try_case <- function(number) {
  name <- turns[[(number - 1) %% length(turns) + 1]]
  if (is.null(recipes[[name]])) {
    return(paste0("arrays-arguments.R does not say how to draw the arguments of `", name, "`."))
  }
  case <- draw_case(name)
  seed <- sample.int(1e6, 1)
  expected <- outcome_of(case$reference, without_gpubase, seed)
  actual <- outcome_of(case$program, globalenv(), seed)
  difference <- compare_outcomes(actual, expected, case)
  if (is.null(difference)) {
    return(character())
  }
  paste(
    c(
      paste0("`", name, "`: ", difference), vapply(case$program, as_text, ""),
      paste("# got: ", describe(actual)), paste("# base:", describe(expected))
    ),
    collapse = "\n"
  )
}
