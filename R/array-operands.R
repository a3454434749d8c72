# Which values the device may take for their numbers.

# Whether the device's methods can stand in for R's. Any class may have methods of its own.
is_numbers <- function(x) {
  .Call(`_gpubase_cpp_is_numbers`, x)
}

# These say how the numbers were made, and nothing is lost without them.
wrapping_classes <- c("array", "AsIs", "basis", "bs", "loadings", "matrix", "ns", "poly")

# The elements of these are the numbers that they seem to be, with labels or times beside them.
labelling_classes <- c(
  wrapping_classes, "dist", "double", "ftable", "haven_labelled", "integer", "labelled", "mts",
  "numeric", "table", "ts", "vctrs_vctr", "xtabs", "xts", "zoo", "zooreg"
)

# An integer64 says that it is numeric, but its bits are not those of its doubles.
is_number_object <- function(x) {
  is.atomic(x) && (is.numeric(x) || is.logical(x)) && !inherits(x, "integer64")
}

# For a function that reads the numbers and ignores a class, as a sum or a matrix product does.
holds_numbers <- function(x) {
  is_numbers(x) || is_number_object(x) && all(all_attributes(x)[["class"]] %in% labelling_classes)
}

check_numbers <- function(x, name) {
  if (missing(x)) stop_input("`", name, "` is missing.")
  if (holds_numbers(x)) {
    return(invisible())
  }
  if (!is_number_object(x)) stop_must_be(name, "numeric or logical", x)
  stop_input(
    "`", name, "` has the class ", class(x)[[1]], ", which may give its numbers another meaning. ",
    "Convert it to plain numbers first, or use `unclass()` if they are right as they are."
  )
}
