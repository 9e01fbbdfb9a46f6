name: minari
id: ???  # A data set in Minari's local store, or its folder.
compare_online: false  # Declare that results may be ranked with online runs of as many steps as it has.
