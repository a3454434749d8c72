# Arrays that earlier releases saved; see docs/saved-objects.md. Their class is gpu_array itself,
# for which alone S3 tries gpu_old_array first. src/r_array_old_formats.cpp opens their values.

# `all` are the attributes as they were saved. Format 1 has slots among them.
upgraded_attributes <- function(all) {
  all <- as.list(all)
  if (!identical(as.vector(all[["class"]]), "gpu_array")) {
    return(all)
  }
  if (typeof(all[["handle"]]) == "externalptr") {
    slots <- c("handle", "id", "type", "length", "attributes", "names")
    # structure() and attr() set names without dispatch.
    all <- c(only_shape(c(all["names"], all[["attributes"]])), all[!names(all) %in% slots])
  }
  all[["class"]] <- NULL
  setNames(all, sub("^gpubase:", "", names(all)))
}

# R sees no vector in an array of format 1, so these functions are given one.
vector_functions <- c("dim", "dimnames", "is.array", "is.matrix", "is.numeric", "length", "names")

add_old_array_methods <- function() {
  add <- function(name, method) add_method(name, method, "base", "gpu_old_array")
  for (name in vector_functions) {
    add(name, eval(bquote(function(x) {
      if (is.atomic(x)) NextMethod() else .(as.name(name))(relabelled(x))
    })))
  }
  add("[", function(x, ...) if (is.atomic(x)) NextMethod() else relabelled(x)[...])
  add("[[", function(x, ...) if (is.atomic(x)) NextMethod() else relabelled(x)[[...]])
  add("[<-", function(x, ..., value) {
    if (is.atomic(x)) NextMethod() else `[<-`(relabelled(x), ..., value = value)
  })
}
