//! A table format and a catalog that the driver has never heard of.

mod catalog;
mod format;

use std::sync::Arc;

use firesteel_session::Extensions;

use self::catalog::NestedCatalog;
use self::format::Pages;
use crate::session::with_extended_session;

#[test]
fn a_new_format_in_a_new_catalog_takes_create_insert_merge_and_select() {
    let (catalog, format) = (Arc::new(NestedCatalog::default()), Arc::new(Pages::default()));
    let mut extensions = Extensions { catalog: Some(catalog.clone()), ..Extensions::default() };
    extensions.formats.extend([format.clone() as _]);
    with_extended_session("", extensions, |session| {
        session.rows(
            "CREATE DATABASE eu.shop;
             CREATE TABLE eu.shop.stock (item STRING, n INT) USING pages LOCATION '${here}/stock';
             INSERT INTO eu.shop.stock SELECT 'nails', 10;
             INSERT INTO eu.shop.stock SELECT 'bolts', 5",
        );
        let (all, before) = ("SELECT * FROM eu.shop.stock ORDER BY item", format.page_names());
        assert_eq!(session.rows(all), ["bolts | 5", "nails | 10"]);

        session.rows(
            "MERGE INTO eu.shop.stock t USING (VALUES ('bolts', 2), ('nuts', 7)) s(item, n)
             ON t.item = s.item
             WHEN MATCHED THEN UPDATE SET n = t.n + s.n WHEN NOT MATCHED THEN INSERT *",
        );
        assert_eq!(session.rows(all), ["bolts | 7", "nails | 10", "nuts | 7"]);
        assert_eq!(&format.page_names() & &before, before.into_iter().take(1).collect());

        session.rows("UPDATE eu.shop.stock SET n = 0 WHERE item = 'nuts'");
        session.rows("DELETE FROM eu.shop.stock WHERE n = 10");
        assert_eq!(session.rows(all), ["bolts | 7", "nuts | 0"]);
        assert_eq!(catalog.names(), ["`eu`.`shop`.`stock`"]);
        session.rows("DROP TABLE eu.shop.stock");
        session.assert_fails(all, "TABLE_OR_VIEW_NOT_FOUND");
    });
}
