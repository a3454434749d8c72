# An empty local repository, so that R CMD check does not ask CRAN for its index.
local({
  repository <- file.path(tempdir(), "repository")
  dir.create(file.path(repository, "src", "contrib"), recursive = TRUE)
  file.create(file.path(repository, "src", "contrib", "PACKAGES"))
  # --as-cran looks here for orphaned packages.
  dir.create(file.path(repository, "web", "packages"), recursive = TRUE)
  saveRDS(
    cbind(Package = character(), Maintainer = character()),
    file.path(repository, "web", "packages", "packages.rds")
  )
  options(repos = c(CRAN = paste0("file://", repository)))
})
