"""Network studies: a site's export, and the synthesis of several exports."""
