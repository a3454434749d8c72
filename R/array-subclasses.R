# A class hides the implicit one, on which R dispatches for a plain vector. So each implicit class
# has a subclass of gpu_array that stands for it. src/r_array_labels.cpp gives an array its own.

implicit_class <- function(type, rank) {
  c(
    if (rank == 2) "matrix", if (rank > 0) "array", type,
    if (type %in% c("double", "integer")) "numeric"
  )
}

array_subclasses <- list(gpu_dist = "dist")
for (type in c("double", "integer", "logical", "raw", "complex")) {
  array_subclasses[paste0("gpu_", type, c("", "_array", "_matrix"))] <-
    lapply(0:2, implicit_class, type = type)
}

array_classes <- c("gpu_array", names(array_subclasses))

# Those that an array has, and the plain vector lacks or has implicitly.
hidden_classes <- unique(c(array_classes, unlist(array_subclasses)))

for (name in names(array_subclasses)) {
  setClass(name, contains = c("gpu_array", "VIRTUAL"))
  # as() looks for no inherited method where is() is true.
  for (class in setdiff(array_subclasses[[name]], "dist")) {
    methods::setAs(name, class, conversion_to(class))
  }
}
rm(type, name, class)

# Only S3 is told of the implicit classes. As formal parents they would make the S4 methods of other
# packages rivals of ours. R forgets them when a class union takes in gpu_array, and the next new
# array calls this again.
declare_implicit_classes <- function() {
  formal <- setdiff(methods::extends("gpu_array"), "gpu_old_array")
  .cache_class("gpu_array", c("gpu_old_array", formal))
  for (name in names(array_subclasses)) {
    .cache_class(name, c(name, formal, array_subclasses[[name]]))
  }
}

# attr<- and base::drop() change a shape and leave the class. So those of R's generics that treat
# a matrix in their own way, and have no other method for arrays, go by the vector itself.
add_shape_methods <- function() {
  homes <- c(
    isSymmetric = "base", subset = "base", boxplot = "graphics", as.raster = "grDevices",
    head = "utils", relist = "utils", tail = "utils"
  )
  for (name in names(homes)) {
    first <- formals(getExportedValue(homes[[name]], name))[1]
    x <- as.name(names(first))
    # NextMethod() keeps the arguments' expressions, from which plots take their labels.
    body <- bquote({
      .Class <- c("gpu_array", implicit_class(typeof(.(x)), length(dim(.(x))))) # nolint
      NextMethod()
    })
    method <- as.function(c(first, formals(function(...) NULL), body), topenv())
    add_method(name, method, homes[[name]])
  }
}

# proxy gives distances the shape of their matrix, which is not that of the array.

#' @export
dim.gpu_dist <- function(x) {
  NULL
}

#' @export
names.gpu_dist <- function(x) {
  attr(x, "names", exact = TRUE)
}

is_dist_array <- function(x) {
  is_gpu_array(x) && !cpp_is_plain(x) && identical(all_attributes(x)[["class"]], "dist")
}
