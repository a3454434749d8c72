# Methods that are added while the package loads.

# For the generic that `package` sees, and so never for a mask.
add_method <- function(generic, method, package = "stats", class = "gpu_array") {
  registerS3method(generic, class, method, new.env(parent = asNamespace(package)))
}

when_loaded <- function(package, action) {
  setHook(packageEvent(package, "onLoad"), function(...) action())
  if (isNamespaceLoaded(package)) action()
}

own_function <- function(name) {
  get(name, .getNamespace("stats"))
}

# The one of `names` under which base R has `f`, or NULL.
base_name_of <- function(f, names) {
  .Call(`_gpubase_cpp_base_name_of`, f, names)
}
